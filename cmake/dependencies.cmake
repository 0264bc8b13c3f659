# Finds the dependencies, and sets VOXREG_HAS_CUDA, VOXREG_HAS_PCL and so on.

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

# Sets VOXREG_HAS_<part>. A part that was asked for with ON must have been found. A further argument
# says why it was not.
function(voxreg_settle part found)
  if(ARGN)
    set(reason ": ${ARGN}")
  endif()
  if(VOXREG_${part} AND found)
    set(VOXREG_HAS_${part} ON PARENT_SCOPE)
    message(STATUS "voxreg: building with ${part}")
  elseif(VOXREG_${part} AND NOT VOXREG_${part} STREQUAL "AUTO")
    message(FATAL_ERROR "VOXREG_${part} is ON, but ${part} was not found${reason}")
  else()
    set(VOXREG_HAS_${part} OFF PARENT_SCOPE)
    message(STATUS "voxreg: building without ${part}${reason}")
  endif()
endfunction()

if(VOXREG_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
else()
  set(VOXREG_WHY_NO_CUDA "VOXREG_CUDA is OFF" CACHE INTERNAL "")
endif()
string(COMPARE EQUAL "${VOXREG_WHY_NO_CUDA}" "" cuda_usable)
voxreg_settle(CUDA ${cuda_usable} ${VOXREG_WHY_NO_CUDA})

if(VOXREG_PCL)
  enable_language(C) # PCL's package looks for MPI through VTK.
  find_package(PCL 1.10 QUIET COMPONENTS common io search registration filters)
endif()
voxreg_settle(PCL "${PCL_FOUND}")

if(VOXREG_NANOFLANN)
  find_package(nanoflann QUIET)
endif()
voxreg_settle(NANOFLANN "${nanoflann_FOUND}")

if(VOXREG_LZF)
  find_package(liblzf QUIET NO_MODULE)
endif()
voxreg_settle(LZF "${liblzf_FOUND}" "compressed PCD files need liblzf (liblzf-dev)")
if(VOXREG_HAS_LZF)
  enable_language(C)
endif()

# Turns VOXREG_<part> off for this run if it is AUTO and its package is missing.
macro(voxreg_needs part package debian_package)
  if(VOXREG_${part})
    find_package(${package} QUIET)
    if(NOT ${package}_FOUND AND VOXREG_${part} STREQUAL "AUTO")
      message(STATUS "voxreg: building without ${part}, which need ${package} (${debian_package})")
      set(VOXREG_${part} OFF)
    elseif(NOT ${package}_FOUND)
      message(FATAL_ERROR "VOXREG_${part} is ON, but ${package} (${debian_package}) was not found")
    endif()
  endif()
endmacro()

voxreg_needs(PROGRAMS CLI11 libcli11-dev)
voxreg_needs(PROGRAMS nlohmann_json nlohmann-json3-dev)
if(DEFINED BUILD_TESTING AND NOT BUILD_TESTING AND VOXREG_TESTS STREQUAL "AUTO")
  set(VOXREG_TESTS OFF)
endif()
voxreg_needs(TESTS GTest libgtest-dev)
