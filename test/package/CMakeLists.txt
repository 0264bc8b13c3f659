# Never built here by default. This puts the examples in compile_commands.json, for clang-tidy.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples EXCLUDE_FROM_ALL)

# A sanitized library can be loaded only by sanitized programs.
if(VOXREG_SANITIZE)
  return()
endif()

# What an outside project needs to find the same tools and dependencies as this build.
set(settings ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake)
set(text "")
foreach(name CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_EXE_LINKER_FLAGS CMAKE_PREFIX_PATH
    Eigen3_DIR GTest_DIR PCL_DIR CUDAToolkit_ROOT)
  if(${name})
    string(APPEND text "set(${name} [[${${name}}]] CACHE STRING \"\")\n")
  endif()
endforeach()
file(WRITE ${settings} "${text}")

# add_package_test(STEP) runs one step of `check`.
function(add_package_test step)
  add_test(NAME Package.${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${step})
  set(environment
    CMAKE=${CMAKE_COMMAND} BUILD=${PROJECT_BINARY_DIR} WORK=${CMAKE_CURRENT_BINARY_DIR}/work
    SETTINGS=${settings} BINDIR=${CMAKE_INSTALL_BINDIR} VERSION=${PROJECT_VERSION}
    CXX=${CMAKE_CXX_COMPILER} EIGEN=$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>
    NVCC=$<$<BOOL:${VOXREG_HAS_CUDA}>:${CMAKE_CUDA_COMPILER}>
    HAS_PCL=$<BOOL:${VOXREG_HAS_PCL}> HAS_PROGRAMS=$<BOOL:${VOXREG_PROGRAMS}>)
  set_tests_properties(Package.${step} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
  if(step STREQUAL "install")
    set_tests_properties(Package.${step} PROPERTIES FIXTURES_SETUP installed)
  else()
    set_tests_properties(Package.${step} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endfunction()

foreach(step install programs native avx2 pcl ceres device_input components cxx14 cuda_parent
    without_tests manual soname)
  add_package_test(${step})
endforeach()
