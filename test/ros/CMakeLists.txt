# Debian's ROS 1 messages. Their headers are enough.
find_path(VOXREG_SENSOR_MSGS sensor_msgs/PointCloud2.h)
if(NOT VOXREG_SENSOR_MSGS)
  add_test(NAME PointCloud2 COMMAND sh -c "echo 'Skipped: it needs libsensor-msgs-dev'; exit 77")
  set_tests_properties(PointCloud2 PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
find_library(VOXREG_ROSTIME rostime REQUIRED)
voxreg_add_test(ros_test SOURCES point_cloud2_test.cpp
  LIBRARIES voxreg voxreg_doc_code voxreg_sim ${VOXREG_ROSTIME})
target_include_directories(ros_test SYSTEM PRIVATE ${VOXREG_SENSOR_MSGS})
