/* How kernels hand records to hpclog's drain. Include hpclog_cuda.cuh or
 * hpclog_cl.h: nothing here is for use. Programs have it compiled in, so it
 * never changes; another layout would get another number.
 *
 * The memory is an array of 32-bit words. A device's atomics are not atomic for
 * the host, so each word has one side that writes it. Records and statements
 * carry a checksum, so the drain depends on no order of the device's stores. */
#ifndef HPCLOG_DEVICE_H
#define HPCLOG_DEVICE_H

enum {
    HPCLOG_DEVICE_LAYOUT_ = 1,
    /* The drain's words. While all are zero, nothing is logged. */
    HPCLOG_DEVICE_LEVELS_ = 0, /* a bit for each level that some channel keeps */
    HPCLOG_DEVICE_RULE_COUNT_ = 1,
    HPCLOG_DEVICE_RELEASED_ = 2, /* records taken: of prints, then of the others */
    HPCLOG_DEVICE_TAIL_ = 4,
    HPCLOG_DEVICE_RULES_ = 128, /* a name's hash, with its level in the low three bits */
    HPCLOG_DEVICE_BASES_ = 256, /* each statement's calls when it was last allowed a few more */
    /* The device's words. */
    HPCLOG_DEVICE_HEAD_ = 1024,
    HPCLOG_DEVICE_RESERVED_ = 1025, /* as RELEASED */
    HPCLOG_DEVICE_HOMELESS_ = 1027, /* calls of statements that found no place */
    HPCLOG_DEVICE_SITES_ = 2048,
    HPCLOG_DEVICE_SITE_COUNT_ = 256,
    HPCLOG_DEVICE_SITE_WORDS_ = 256,
    HPCLOG_DEVICE_RECORDS_ = 67584,
    HPCLOG_DEVICE_RECORD_COUNT_ = 8192,
    HPCLOG_DEVICE_RECORD_WORDS_ = 32,
    HPCLOG_DEVICE_BYTES_ = 1318912,
    /* Prints leave this many records to warnings and errors. */
    HPCLOG_DEVICE_SPARED_ = 1024,
    HPCLOG_DEVICE_FEW_ = 8,
    /* The words of a statement. Its text is function, channel, file, condition and format, parted by \037. */
    HPCLOG_STATEMENT_KEY_ = 0, HPCLOG_STATEMENT_CALLS_, HPCLOG_STATEMENT_HELD_, HPCLOG_STATEMENT_READY_, HPCLOG_STATEMENT_SHOWN_, HPCLOG_STATEMENT_PLACE_,
    HPCLOG_STATEMENT_TEXT_ = 8,
    /* The words of a record. Its shape is statement | dimensions << 16 | values << 20, and kinds has four bits a value. */
    HPCLOG_RECORD_SUM_ = 0, HPCLOG_RECORD_SHAPE_, HPCLOG_RECORD_KINDS_, HPCLOG_RECORD_TICKET_,
    HPCLOG_RECORD_WHERE_,       /* block, grid, thread and block size, for each dimension */
    HPCLOG_RECORD_VALUES_ = 16, /* low word first */
    HPCLOG_KIND_INTEGER_ = 1, HPCLOG_KIND_DOUBLE_ = 3, HPCLOG_KIND_FLOAT_ = 8
};

#define HPCLOG_KERNEL_TEXT_(channel, condition, format) "\037" channel "\037" __FILE__ "\037" condition "\037" format

#ifdef HPCLOG_KERNEL_NO_CHECKS
#define HPCLOG_KERNEL_UNLESS_(holds, statement) do { if (0 && (holds)) statement; } while (0)
#else
#define HPCLOG_KERNEL_UNLESS_(holds, statement) do { if (!(holds)) statement; } while (0)
#endif

/* The level of ERROR and ASSERT. A fatal record is followed by a trap. */
#ifdef HPCLOG_KERNEL_NO_TRAP
#define HPCLOG_KERNEL_WORST_ 4
#else
#define HPCLOG_KERNEL_WORST_ 5
#endif

#endif

/* The includer says how its language declares a device function, shared words
 * and constant text, and has HPCLOG_ADD_, HPCLOG_SWAP_IF_ZERO_ and HPCLOG_FENCE_. */
#if defined(HPCLOG_ON_DEVICE_) && !defined(HPCLOG_DEVICE_FUNCTIONS_H)
#define HPCLOG_DEVICE_FUNCTIONS_H

HPCLOG_ON_DEVICE_ unsigned hpclog_mix_(unsigned hash, unsigned more) { return (hash ^ more) * 16777619u + (hash >> 15); }

/* Applies the rule for the longest dotted prefix of the channel, as the host does. */
HPCLOG_ON_DEVICE_ int hpclog_kernel_keeps_(HPCLOG_WORDS_ words, unsigned level, HPCLOG_TEXT_ text) {
    unsigned hash = 1, kept = 3, rules;
    if (!words || !(words[HPCLOG_DEVICE_LEVELS_] >> level & 1))
        return 0;
    rules = words[HPCLOG_DEVICE_RULE_COUNT_] & 255;
    for (unsigned at = 1;; at++) {
        unsigned c = text[at] & 255u;
        for (unsigned i = 0; i < rules && (at == 1 || c == '.' || c == 31); i++) {
            unsigned rule = words[HPCLOG_DEVICE_RULES_ + i];
            kept = (rule ^ hash << 3) < 8 ? rule & 7 : kept;
        }
        if (c == 31)
            return level >= kept;
        hash = hpclog_mix_(hash, c - 'A' < 26 ? c + 32 : c == ' ' ? '_' : c);
    }
}

/* Returns the hash of a statement, and writes its text unless site is null. */
HPCLOG_ON_DEVICE_ unsigned hpclog_kernel_spell_(HPCLOG_WORDS_ site, unsigned place, HPCLOG_TEXT_ function, HPCLOG_TEXT_ text) {
    unsigned hash = place, word = 0;
    for (unsigned at = 0; *text && at < 4 * (HPCLOG_DEVICE_SITE_WORDS_ - HPCLOG_STATEMENT_TEXT_); at++) {
        unsigned c = (*function && at < 128 ? *function++ : (function = "", *text++)) & 255u;
        hash = hpclog_mix_(hash, c);
        word = (at % 4 ? word : 0) | c << at % 4 * 8;
        if (site)
            site[HPCLOG_STATEMENT_TEXT_ + at / 4] = word;
    }
    return hash | 1;
}

/* Returns the statement's number, or the count of places if there is none for it. */
HPCLOG_ON_DEVICE_ unsigned hpclog_kernel_site_(HPCLOG_WORDS_ words, unsigned place, HPCLOG_TEXT_ function, HPCLOG_TEXT_ text) {
    const unsigned key = hpclog_kernel_spell_(0, place, function, text);
    for (unsigned probe = 0; probe < HPCLOG_DEVICE_SITE_COUNT_; probe++) {
        const unsigned number = ((key >> 8) + probe) % HPCLOG_DEVICE_SITE_COUNT_;
        HPCLOG_WORDS_ site = words + HPCLOG_DEVICE_SITES_ + number * HPCLOG_DEVICE_SITE_WORDS_;
        unsigned found = site[HPCLOG_STATEMENT_KEY_];
        if (!found && !(found = HPCLOG_SWAP_IF_ZERO_(site + HPCLOG_STATEMENT_KEY_, key))) {
            site[HPCLOG_STATEMENT_PLACE_] = place;
            found = hpclog_kernel_spell_(site, place, function, text);
            HPCLOG_FENCE_();
            site[HPCLOG_STATEMENT_READY_] = 1;
        }
        if (found == key)
            return number;
    }
    HPCLOG_ADD_(words + HPCLOG_DEVICE_HOMELESS_, 1u);
    return HPCLOG_DEVICE_SITE_COUNT_;
}

/* No thread waits or retries. The plain read before each count spares most of a million threads its atomic. */
HPCLOG_ON_DEVICE_ int hpclog_kernel_admit_(HPCLOG_WORDS_ words, HPCLOG_WORDS_ calls, unsigned base, unsigned grave) {
    const unsigned room = grave ? HPCLOG_DEVICE_SPARED_ : HPCLOG_DEVICE_RECORD_COUNT_ - HPCLOG_DEVICE_SPARED_;
    const unsigned released = words[HPCLOG_DEVICE_RELEASED_ + grave];
    HPCLOG_WORDS_ reserved = words + HPCLOG_DEVICE_RESERVED_ + grave;
    if (grave && (*calls - base >= HPCLOG_DEVICE_FEW_ || HPCLOG_ADD_(calls, 1u) - base >= HPCLOG_DEVICE_FEW_))
        return 0;
    if (*reserved - released >= room)
        return 0;
    if (HPCLOG_ADD_(reserved, 1u) - released < room)
        return 1;
    HPCLOG_ADD_(reserved, ~0u);
    return 0;
}

/* record lacks only its sum, its ticket and its statement. place is line << 3 | level. */
HPCLOG_ON_DEVICE_ void hpclog_kernel_write_(HPCLOG_WORDS_ words, unsigned place, HPCLOG_TEXT_ function, HPCLOG_TEXT_ text, unsigned *record) {
    const unsigned number = hpclog_kernel_site_(words, place, function, text);
    HPCLOG_WORDS_ site = words + HPCLOG_DEVICE_SITES_ + number * HPCLOG_DEVICE_SITE_WORDS_;
    if (number == HPCLOG_DEVICE_SITE_COUNT_)
        return;
    if (hpclog_kernel_admit_(words, site + HPCLOG_STATEMENT_CALLS_, words[HPCLOG_DEVICE_BASES_ + number], (place & 7) >= 3)) {
        const unsigned ticket = HPCLOG_ADD_(words + HPCLOG_DEVICE_HEAD_, 1u);
        HPCLOG_WORDS_ out = words + HPCLOG_DEVICE_RECORDS_ + ticket % HPCLOG_DEVICE_RECORD_COUNT_ * HPCLOG_DEVICE_RECORD_WORDS_;
        unsigned sum = 1;
        record[HPCLOG_RECORD_SHAPE_] |= number;
        record[HPCLOG_RECORD_TICKET_] = ticket;
        for (int i = 1; i < HPCLOG_DEVICE_RECORD_WORDS_; i++) {
            out[i] = record[i];
            sum = hpclog_mix_(sum, record[i]);
        }
        out[HPCLOG_RECORD_SUM_] = sum;
        HPCLOG_FENCE_();
        site[HPCLOG_STATEMENT_SHOWN_] = 1;
    } else {
        HPCLOG_ADD_(site + HPCLOG_STATEMENT_HELD_, 1u);
    }
    /* A trap ends all threads, so it waits a little for those that are writing why. */
    for (int spin = 0; (place & 7) == 5 && spin < 100000 && !(site[HPCLOG_STATEMENT_READY_] & site[HPCLOG_STATEMENT_SHOWN_]); spin++)
        HPCLOG_FENCE_();
}

#endif
