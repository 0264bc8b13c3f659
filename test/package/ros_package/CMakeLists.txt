# A package that depends on voxreg in a colcon workspace.
cmake_minimum_required(VERSION 3.22)
project(a_voxreg_user C CXX)

find_package(ament_cmake_target_dependencies REQUIRED)
find_package(voxreg REQUIRED COMPONENTS fast_gicp pclomp)
add_executable(native ../../../examples/native.cpp)
ament_target_dependencies(native voxreg)

add_executable(headers ../consumer/headers.cpp)
target_compile_definitions(headers PRIVATE EXPECT_FAST_GICP=1 EXPECT_PCLOMP=1)
ament_target_dependencies(headers voxreg)
install(TARGETS native headers)
