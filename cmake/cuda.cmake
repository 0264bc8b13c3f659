# Enables CUDA if it is usable, and otherwise sets VOXREG_WHY_NO_CUDA.

include(${CMAKE_CURRENT_LIST_DIR}/cuda_choice.cmake)

# Sets CMAKE_CUDA_COMPILER and CMAKE_CUDA_ARCHITECTURES, unless the user has.
function(voxreg_choose_cuda)
  set(nvcc "")
  set(why_not "")
  if(CMAKE_CUDA_COMPILER)
    set(candidates ${CMAKE_CUDA_COMPILER})
  elseif(DEFINED ENV{CUDACXX})
    get_filename_component(candidates "$ENV{CUDACXX}" PROGRAM PROGRAM_ARGS ignored)
  else()
    file(TO_CMAKE_PATH "$ENV{PATH}" candidates)
    file(GLOB versioned /usr/local/cuda-*/bin)
    list(SORT versioned COMPARE NATURAL ORDER DESCENDING)
    list(APPEND candidates /usr/local/cuda/bin ${versioned})
    list(TRANSFORM candidates APPEND /nvcc)
  endif()
  voxreg_choose_nvcc(${candidates})

  if(NOT nvcc AND (CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX}))
    set(why_not "the CUDA compiler that was set, ${candidates}, is not an nvcc of CUDA 12 or later")
    message(WARNING "voxreg: ${why_not}.")
  endif()

  # Our own last choice is made anew, so that it follows the GPU and the toolkit.
  get_property(description CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  if(description STREQUAL "CUDA architectures" AND
      CMAKE_CUDA_ARCHITECTURES STREQUAL "${VOXREG_CHOSEN_ARCHITECTURES}")
    unset(CMAKE_CUDA_ARCHITECTURES CACHE)
  endif()
  set(VOXREG_CHOSEN_ARCHITECTURES none CACHE INTERNAL "")
  if(nvcc AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    voxreg_choose_architectures(${nvcc})
    if(architectures AND NOT VOXREG_CUDA STREQUAL "AUTO")
      set(why_not "") # The build must be meant for another machine.
    endif()
    if(NOT why_not)
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
      set(VOXREG_CHOSEN_ARCHITECTURES "${architectures}" CACHE INTERNAL "")
    endif()
  endif()

  set(VOXREG_WHY_NO_CUDA "${why_not}" CACHE INTERNAL "")
  if(NOT why_not AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "CUDA compiler" FORCE)
  endif()
endfunction()

voxreg_choose_cuda()
if(VOXREG_WHY_NO_CUDA)
  return()
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12.0 QUIET)
if(NOT CUDAToolkit_FOUND)
  set(VOXREG_WHY_NO_CUDA "the CUDA runtime of ${CMAKE_CUDA_COMPILER} was not found" CACHE INTERNAL "")
endif()
