#include <hpclog.h>

void plugin_log(int number) { HPCLOG_INFO("plugin", "record %d", number); }
