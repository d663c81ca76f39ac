// Logging from C++17: formats, a type of your own, a span, and a log file that the user names.
//
//     c++ -std=c++17 mesh.cpp $(pkg-config --cflags --libs hpclog) -o mesh
//     mpirun -n 4 ./mesh 'logs/%n.log'
#include <hpclog.hpp>

#include <numeric>
#include <string>
#include <vector>

constexpr std::string_view channel = "mesh";

struct Mesh {
    std::string name;
    std::vector<double> cells;
};

static std::ostream &operator<<(std::ostream &out, const Mesh &mesh) { return out << mesh.name << '[' << mesh.cells.size() << ']'; }

static double refine(Mesh &mesh) {
    HPCLOG_SCOPE(channel, HPCLOG_LEVEL_INFO, "refine", HPCLOG_STR("mesh", mesh.name));
    mesh.cells.resize(2 * mesh.cells.size(), 0.5);
    HPCLOG_DEBUG(channel, "now {}", mesh);
    return std::accumulate(mesh.cells.begin(), mesh.cells.end(), 0.0);
}

int main(int argc, char **argv) {
    hpclog_configure("trace", "mesh=info");
    if (argc > 1 && hpclog_configure("output", argv[1]) != 0)
        return 2;
    Mesh mesh{"wing", std::vector<double>(1000, 1.0)};
    for (int pass = 1; pass <= 3; pass++) {
        const double mass = refine(mesh);
        HPCLOG_INFO(channel, "pass {:02} of {} has mass {:.3e}", pass, mesh.name, mass);
        HPCLOG_ONCE(channel, HPCLOG_LEVEL_WARN, "mass is not conserved: %g", mass);
    }
}
