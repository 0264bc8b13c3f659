# Takes voxreg from the git URL REPOSITORY at TAG, and builds two of its examples as its own.
cmake_minimum_required(VERSION 3.22)
project(fetching_consumer C CXX) # C is for PCL's io component.

include(FetchContent)
FetchContent_Declare(voxreg GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${TAG})
FetchContent_MakeAvailable(voxreg)

if(TARGET voxreg_cli OR TARGET library_test OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "voxreg added its programs or its tests, or chose the build type")
endif()

add_executable(native ${voxreg_SOURCE_DIR}/examples/native.cpp)
target_link_libraries(native PRIVATE voxreg::voxreg)

find_package(PCL REQUIRED QUIET COMPONENTS io registration)
add_executable(registration_factory ${voxreg_SOURCE_DIR}/examples/registration_factory.cpp)
target_link_libraries(registration_factory PRIVATE voxreg::pclomp voxreg::fast_gicp pcl_io
  pcl_registration)
