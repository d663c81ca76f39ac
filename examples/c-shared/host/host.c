#include <hpclog.h>

#include "libmesh.h"

int main(void) {
    MeshOpen();
    for (int cells = 100; cells < 400;) {
        cells = MeshRefine(cells);
        HPCLOG_INFO("host", "now %d cells", cells);
    }
    MeshClose();
    return 0;
}
