namespace mesh {
template <class T> struct Grid {
    volatile T *volatile cells = nullptr;
    __attribute__((always_inline)) T at(int index) const { return cells[index]; }
    __attribute__((noinline)) T corner(long) const { return at(0) + 1; }
};
}

int main(int argc, char **) { return mesh::Grid<int>().corner(argc) * 2; }
