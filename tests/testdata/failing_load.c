#include <dlfcn.h>
#include <hpclog.h>

void work(void) { hpclog_dlopen("libnothing.so", RTLD_NOW); }
