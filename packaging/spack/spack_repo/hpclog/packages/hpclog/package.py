from spack.package import *
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Hpclog(MakefilePackage):
    """Structured logging for HPC programs, which says which rank failed, where and why."""

    homepage = "https://github.com/hpclog/hpclog"
    git = "https://github.com/hpclog/hpclog.git"

    license("MIT")

    version("main", branch="main")

    variant("mpi", default=True, description="Log MPI calls, for Open MPI or an MPI of the MPICH family")
    variant("cuda", default=False, description="Log CUDA calls")
    variant("opencl", default=False, description="Log OpenCL calls")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("go@1.26:", type="build")
    depends_on("mpi", when="+mpi")
    depends_on("cuda", when="+cuda")
    depends_on("opencl-c-headers@2022.09.30:", when="+opencl", type="build")

    @property
    def build_targets(self) -> "list[str]":
        # An empty variable keeps make from building a layer for what it finds on the machine.
        spec = self.spec
        targets = [f"CUDA_HOME={spec['cuda'].prefix if spec.satisfies('+cuda') else ''}"]
        if spec.satisfies("+mpi"):
            targets.append(f"MPICC={spec['mpi'].mpicc}")
        else:
            targets += ["MPI_FLAGS_openmpi=", "MPI_FLAGS_mpich=", "MPI_FLAGS_abi="]
        if spec.satisfies("+opencl"):
            targets.append(f"CPPFLAGS=-I{spec['opencl-c-headers'].prefix.include}")
        else:
            targets.append("HAS_OPENCL=")
        return targets

    @property
    def install_targets(self) -> "list[str]":
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]

    def setup_build_environment(self, env: "EnvironmentModifications") -> None:
        env.set("GOPATH", join_path(self.stage.path, "go"))
        env.set("GOCACHE", join_path(self.stage.path, "go-cache"))
        env.set("GOFLAGS", "-modcacherw")  # or Spack could not remove its stage
        env.set("GOTOOLCHAIN", "local")

    def setup_run_environment(self, env: "EnvironmentModifications") -> None:
        env.prepend_path("PYTHONPATH", self.prefix.lib.python)

    def check(self) -> None:
        """make test would install Debian's packages, so this runs the demonstration."""
        make("demo", *self.build_targets)
