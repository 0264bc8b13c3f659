# Frozen: never edit this folder. It is a project written for voxreg 0.1, which every later release
# must build and pass. It checks names and right results, and nothing that a release may change.
cmake_minimum_required(VERSION 3.22)
project(release_0_1 CXX)

find_package(voxreg 0.1 REQUIRED COMPONENTS voxreg)
find_package(GTest REQUIRED)
add_compile_definitions(VOXREG_SAMPLE_DIR="${PROJECT_SOURCE_DIR}/../../data/sample")

add_executable(native_test native_test.cpp)
target_link_libraries(native_test PRIVATE voxreg::voxreg GTest::gtest_main)

option(WITH_PCL "voxreg was built with PCL" ON)
if(WITH_PCL)
  find_package(voxreg 0.1 REQUIRED COMPONENTS pcl fast_gicp)
  add_executable(pcl_test pcl_test.cpp)
  target_link_libraries(pcl_test PRIVATE voxreg::pcl voxreg::fast_gicp GTest::gtest_main)
endif()
