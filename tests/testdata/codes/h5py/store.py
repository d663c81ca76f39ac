"""Writes a field to an HDF5 file, and prints the sum of the dataset that the argument names."""

import sys

import h5py

with h5py.File("fields.h5", "w") as file:
    file["pressure"] = [1.0, 2.0, 3.0]
    print("sum", sum(file[sys.argv[1] if len(sys.argv) > 1 else "pressure"]))
