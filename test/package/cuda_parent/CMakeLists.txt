# A project that enables CUDA for a target of its own, after it has added voxreg.
cmake_minimum_required(VERSION 3.22)
project(cuda_parent CXX)

add_subdirectory(../../.. voxreg)
enable_language(CUDA)
file(WRITE ${PROJECT_BINARY_DIR}/kernel.cu "__global__ void kernel() {}\n")
add_library(kernels ${PROJECT_BINARY_DIR}/kernel.cu)
target_link_libraries(kernels PRIVATE voxreg::voxreg)
