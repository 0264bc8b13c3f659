# libFuzzer targets for the parsers. A project of its own, because it needs clang: see ./run.
cmake_minimum_required(VERSION 3.22)
project(voxreg_fuzz LANGUAGES CXX)
find_package(Eigen3 REQUIRED NO_MODULE)

set(CMAKE_CXX_STANDARD 17)
set(root ${PROJECT_SOURCE_DIR}/../..)
add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined
  -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(sources atomic_file.cpp motion_file.cpp pcd_check.cpp ply_check.cpp pose_file.cpp
  read_file.cpp stored_field.cpp text.cpp text_cloud.cpp)
list(TRANSFORM sources PREPEND ${root}/src/io/)
add_library(parsers STATIC ${sources} ${root}/src/pipeline/map/map_format.cpp)
target_include_directories(parsers PUBLIC ${root}/src ${root}/include)
target_link_libraries(parsers PUBLIC Eigen3::Eigen)

foreach(name calibration header_check map poses text_cloud)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE parsers)
endforeach()
