/* Code generated from internal/layout/layout.go. DO NOT EDIT. */
#ifndef HPCLOG_JOURNAL_LAYOUT_H
#define HPCLOG_JOURNAL_LAYOUT_H

#include <stdint.h>

#define J_VERSION 1
#define J_LEVEL_TRACE 0
#define J_LEVEL_DEBUG 1
#define J_LEVEL_INFO 2
#define J_LEVEL_WARN 3
#define J_LEVEL_ERROR 4
#define J_LEVEL_FATAL 5
#define J_KIND_INT 1
#define J_KIND_UINT 2
#define J_KIND_FLOAT 3
#define J_KIND_BOOL 4
#define J_KIND_POINTER 5
#define J_KIND_STRING 6
#define J_KIND_DURATION 7
#define J_KIND_FLOAT32 8
#define J_KIND_JSON 9
#define J_ROLE_PLAIN 0
#define J_ROLE_CHANNEL 1
#define J_ROLE_FAULT 2
#define J_ROLE_FAULT_FATAL 3
#define J_ROLE_FAULT_RECOVERED 4
#define J_ROLE_PANIC 5
#define J_ROLE_ALLOCATED 6
#define J_ROLE_FREED 7
#define J_ROLE_ALLOCATION_FAILED 8
#define J_ROLE_LEDGER_GAP 9
#define J_ROLE_LOAD_BEGUN 10
#define J_ROLE_LOAD_DONE 11
#define J_ROLE_LOAD_UNDONE 12
#define J_ROLE_LOAD_FAILED 13
#define J_ROLE_GROUP 14
#define J_ROLE_GROUP_FREED 15
#define J_HEADER_BYTES 16
#define J_LEVEL_SHIFT 17
#define J_SITE_SHIFT 20
#define J_THREAD_SHIFT 42
#define J_SITE_INLINE 0
#define J_SITE_PADDING 4194303
#define J_RECORD_UNIT 4294967296
#define J_MAX_STRING_BYTES 262144
#define J_MAX_TEXT_BYTES 32768
#define J_MAX_NAME_BYTES 128
#define J_MAX_FIELDS 1024
#define J_DEFINITION_ALIGN 32
#define J_DEFINITIONS_START 512
#define J_CONTROL_GROWTH 16384
#define J_CONTROL_LIMIT 8388608
#define J_FIRST_COMMON_RING 224
#define J_MAX_RINGS 256
#define J_DEVICE_LAYOUT 1
#define J_DEVICE_BYTES 1318912
#define J_MAX_DEVICES 16
#define J_LATE_RING_DIVISOR 8
#define J_MIN_RING_BYTES 4096
#define J_MIN_JOURNAL_BYTES 262144
#define J_DISK_RESERVE_BYTES 1073741824
#define J_ATTENTION_ONCE 1
#define J_ATTENTION_ALWAYS 2
#define J_FAREWELL_UNLOAD 1
#define J_FAREWELL_EXIT 2
#define J_CLOCK_MONOTONIC 0
#define J_CLOCK_COUNTER 1
#define J_MAX_RULES 128
#define J_RULE_NAME_BYTES 127
#define J_MARKER 1279479880

struct j_definition {
    uint32_t bytes;
    uint32_t line;
    uint64_t held;
    uint16_t fields;
    uint8_t role;
    uint8_t literal;
    uint8_t level;
    uint8_t caller;
    uint8_t padding8[2];
};
_Static_assert(sizeof(struct j_definition) == 24, "differs from Go");

struct j_rule {
    uint8_t name[127];
    uint8_t level;
};
_Static_assert(sizeof(struct j_rule) == 128, "differs from Go");

struct j_anchor {
    uint64_t tick;
    int64_t wall;
    int64_t monotonic;
};
_Static_assert(sizeof(struct j_anchor) == 24, "differs from Go");

struct j_table {
    uint32_t epoch;
    uint32_t sync_level;
    uint32_t clock;
    uint32_t block;
    uint32_t wait_millis;
    uint32_t ring_bytes;
    uint32_t common_bytes;
    uint32_t budget_kib;
    uint32_t retired;
    uint32_t finished;
    uint32_t rule_count;
    uint32_t serial;
    uint32_t writing;
    uint32_t allocations;
    uint32_t postponed;
    uint32_t padding15;
    struct j_anchor birth;
    struct j_anchor anchors[2];
    uint32_t current_anchor;
    uint32_t ended;
    uint64_t resident_bytes;
    uint64_t drops_reported;
    struct j_rule rules[128];
};
_Static_assert(sizeof(struct j_table) == 16544, "differs from Go");

struct j_control {
    uint32_t version;
    uint32_t guard;
    uint32_t attention;
    uint32_t padding3[13];
    uint32_t doorbell;
    uint32_t progress;
    uint32_t sync_asked;
    uint32_t sync_done;
    uint32_t flush_asked;
    uint32_t flush_done;
    uint32_t rings_added;
    uint32_t commands;
    uint64_t dropped;
    uint32_t image;
    uint32_t writers;
    uint32_t exited;
    uint32_t farewell;
    uint32_t padding17;
    uint32_t drain_in_host;
    uint32_t ring_kib;
    uint32_t supervisor;
    uint32_t wait_status;
    uint32_t rank_set;
    int32_t rank;
    int32_t size;
    uint32_t signalled;
    uint32_t end_guard;
};
_Static_assert(sizeof(struct j_control) == 160, "differs from Go");

struct j_call {
    uint64_t began;
    uint32_t site;
    uint32_t bytes;
    uint8_t values[320];
};
_Static_assert(sizeof(struct j_call) == 336, "differs from Go");

struct j_calls {
    uint32_t changes;
    uint32_t finalized;
    uint64_t ended;
    uint64_t polling_since;
    uint64_t padding4;
    struct j_call copies[2];
};
_Static_assert(sizeof(struct j_calls) == 704, "differs from Go");

struct j_ring {
    uint64_t head;
    uint64_t padding1[15];
    uint64_t tail;
    uint64_t padding3[15];
    uint64_t owner;
    uint64_t padding5[7];
    struct j_calls calls;
};
_Static_assert(sizeof(struct j_ring) == 1024, "differs from Go");

#endif
