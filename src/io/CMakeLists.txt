# The file readers and writers, for the programs and the tests. Not installed.
# The library compiles atomic_file.cpp and read_file.cpp too, on purpose: its copies are hidden.
add_library(voxreg_io STATIC
  atomic_file.cpp cloud_encoder.cpp cloud_file.cpp cloud_format.cpp cluster_file.cpp
  growing_file.cpp motion_file.cpp pcd_check.cpp ply_check.cpp pose_file.cpp read_file.cpp
  scan_folder.cpp stored_field.cpp sweep_clock.cpp text.cpp text_cloud.cpp)
voxreg_compile_options(voxreg_io)
target_include_directories(voxreg_io PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxreg_io PUBLIC voxreg::voxreg)

if(VOXREG_HAS_PCL)
  target_sources(voxreg_io PRIVATE pcl_reader.cpp)
  target_compile_definitions(voxreg_io PRIVATE VOXREG_PCL_VERSION="${PCL_VERSION}")
  target_link_libraries(voxreg_io PRIVATE pcl_io)
endif()
