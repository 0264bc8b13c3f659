# libFuzzer targets for the parsers. A project of its own, because it needs clang: see ./run.
cmake_minimum_required(VERSION 3.22)
project(voxreg_fuzz LANGUAGES C CXX)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(liblzf REQUIRED NO_MODULE)

set(CMAKE_CXX_STANDARD 17)
set(root ${PROJECT_SOURCE_DIR}/../..)
add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined
  -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(sources atomic_file.cpp bin_reader.cpp column_names.cpp field.cpp motion_file.cpp pcd_reader.cpp
  ply_reader.cpp pose_file.cpp read_file.cpp sequence/stamps.cpp stored_field.cpp table.cpp text.cpp
  text_cloud.cpp triangles.cpp)
list(TRANSFORM sources PREPEND ${root}/src/io/)
add_library(parsers STATIC ${sources} ${root}/src/pipeline/map/map_format.cpp
  ${root}/src/slam/mapping/store_format.cpp)
target_include_directories(parsers PUBLIC ${root}/src ${root}/include)
target_link_libraries(parsers PUBLIC Eigen3::Eigen PRIVATE liblzf::embed)
target_compile_definitions(parsers PRIVATE VOXREG_HAS_LZF)

foreach(name binary_cloud calibration map poses store text_cloud)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE parsers)
endforeach()
