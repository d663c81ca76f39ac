"""Prints the arguments that a Spack recipe gives make install, with stand-ins for Spack.

usage: spack_targets.py RECIPE PREFIX VARIANT...
"""

import runpy
import sys
from types import SimpleNamespace

recipe, prefix, *variants = sys.argv[1:]


class Spec(dict):
    def satisfies(self, variant):
        return variant in variants


directives = dict.fromkeys(["license", "version", "variant", "requires", "depends_on"], lambda *_, **__: None)
sys.modules["spack.package"] = SimpleNamespace(**directives)
sys.modules["spack_repo.builtin.build_systems.makefile"] = SimpleNamespace(MakefilePackage=object)
package = runpy.run_path(recipe)["Hpclog"]()
headers = SimpleNamespace(prefix=SimpleNamespace(include="/usr/include"))
package.prefix, package.spec = prefix, Spec({"mpi": SimpleNamespace(mpicc="mpicc.mpich"), "opencl-c-headers": headers})
print(*package.install_targets)
