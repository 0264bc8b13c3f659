# Enables CUDA when there is a compiler, and chooses the architectures.

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(VOXREG_NVCC nvcc PATHS /usr/local/cuda/bin)
  if(NOT VOXREG_NVCC)
    return()
  endif()
  set(CMAKE_CUDA_COMPILER ${VOXREG_NVCC} CACHE FILEPATH "CUDA compiler" FORCE)
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE visible RESULT_VARIABLE failed ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" visible "${visible}")
  if(visible AND NOT failed)
    string(REPLACE "." "" architectures "${visible}")
    list(REMOVE_DUPLICATES architectures)
  else()
    # Machine code for Turing and Ampere (which Orin and Ada also run), and PTX for later GPUs.
    set(architectures 75-real 80)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures")
endif()

enable_language(CUDA)
find_package(CUDAToolkit 12.0 QUIET)
