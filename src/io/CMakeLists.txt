# Files, JSON and progress for the programs and the tests. Not installed.
add_library(voxreg_io STATIC
  atomic_file.cpp cloud_file.cpp cloud_format.cpp json.cpp pose_file.cpp progress_bar.cpp
  read_file.cpp scan_folder.cpp text.cpp)
voxreg_compile_options(voxreg_io)
target_include_directories(voxreg_io PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxreg_io PUBLIC voxreg::voxreg)
