# A package that depends on voxreg in a colcon workspace.
cmake_minimum_required(VERSION 3.22)
project(a_voxreg_user CXX)

find_package(voxreg REQUIRED COMPONENTS voxreg)
add_executable(native ../../../examples/native.cpp)
target_link_libraries(native PRIVATE voxreg::voxreg)
install(TARGETS native)
