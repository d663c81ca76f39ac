/* Solves Laplace's equation on a line with PETSc. -past fills so many rows too many. */
#include <petscksp.h>

int main(int argc, char **argv) {
    PetscInt n = 200, past = 0, first, end;
    Mat matrix;
    Vec x, b;
    KSP solver;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-past", &past, NULL));
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL, &matrix));
    PetscCall(MatGetOwnershipRange(matrix, &first, &end));
    for (PetscInt row = first; row < (end == n ? end + past : end); row++)
        for (PetscInt column = PetscMax(row - 1, 0); column <= PetscMin(row + 1, n - 1); column++)
            PetscCall(MatSetValue(matrix, row, column, row == column ? 2 : -1, INSERT_VALUES));
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatCreateVecs(matrix, &x, &b));
    PetscCall(VecSet(b, 1));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(KSPSolve(solver, b, x));
    PetscCall(PetscFinalize());
    return 0;
}
