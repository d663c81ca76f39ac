// A plugin with each kind of statement, in the places where C++ shares static variables among libraries.
#include <hpclog.hpp>

template <class T> struct Model {
    int version(T cells) {
        HPCLOG_SCOPE("model", HPCLOG_LEVEL_DEBUG, "version");
        HPCLOG_FMT_DEBUG("model", "{} cells", cells);
        HPCLOG_DEBUG("model", "version %d", VERSION);
        HPCLOG_STREAM("model", HPCLOG_LEVEL_DEBUG, cells);
        HPCLOG_MEM_ALLOCATED("host", this, 1);
        HPCLOG_MEM_FREED("host", this);
        [](auto n) { HPCLOG_EVENT("model", HPCLOG_LEVEL_DEBUG, "step", HPCLOG_INT("cells", n)); }(cells);
        return VERSION;
    }
};

extern "C" int version() { return Model<int>().version(8); }
