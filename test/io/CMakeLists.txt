voxreg_add_test(voxreg_io_test
  SOURCES cloud_file_test.cpp pcd_ply_test.cpp pose_file_test.cpp support_test.cpp
    trajectory_test.cpp
  LIBRARIES voxreg_io)
