// A span that ends with its block, and a statement written as a stream.
//
//     c++ span.cpp -lhpclog -o span && HPCLOG_TRACE=mesh ./span
#include <hpclog.h>

#include <numeric>
#include <vector>

static double refine(std::vector<double> &cells) {
    HPCLOG_SCOPE("mesh", HPCLOG_LEVEL_INFO, "refine");
    cells.resize(2 * cells.size(), 0.5);
    HPCLOG_STREAM("mesh", HPCLOG_LEVEL_DEBUG, "now " << cells.size() << " cells");
    return std::accumulate(cells.begin(), cells.end(), 0.0);
}

int main() {
    std::vector<double> cells(1000, 1.0);
    for (int pass = 0; pass < 3; pass++) {
        const double mass = refine(cells);
        HPCLOG_ONCE("mesh", HPCLOG_LEVEL_WARN, "mass is not conserved: %g", mass);
    }
}
