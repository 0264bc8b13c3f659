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

  # voxreg 0.1 cached its own choice, under this description.
  get_property(description CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  if(description STREQUAL "CUDA architectures" AND CMAKE_CUDA_ARCHITECTURES STREQUAL "75-real;80")
    unset(CMAKE_CUDA_ARCHITECTURES CACHE)
  endif()
  if(nvcc AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    voxreg_choose_architectures(${nvcc})
    if(architectures AND NOT VOXREG_CUDA STREQUAL "AUTO")
      set(why_not "") # The build must be meant for another machine.
    endif()
    # Not cached, so that the choice follows the GPU and the toolkit when either changes.
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} PARENT_SCOPE)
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
