set(registration_tests base_pointer_test.cpp classes_test.cpp fast_gicp_test.cpp faults_test.cpp
  pcl_cases_test.cpp pclomp_test.cpp search_test.cpp)
set(filter_tests clusters_test.cpp normals_test.cpp outliers_test.cpp process_test.cpp
  voxel_grid_test.cpp)
voxreg_add_test(pcl_test
  SOURCES ${registration_tests} ${filter_tests} own_point_test.cpp
  LIBRARIES voxreg::fast_gicp voxreg::pclomp voxreg_doc_code voxreg_io voxreg_sim pcl_filters
    pcl_registration)
# GCC 12 sees bounds errors in vector loads that Eigen never reaches for three floats.
target_compile_options(pcl_test PRIVATE -Wno-array-bounds)
# Under ASan, Eigen would change its allocator, and free wrongly what PCL's library allocated.
if(VOXREG_SANITIZE MATCHES address)
  target_compile_definitions(pcl_test PRIVATE EIGEN_MALLOC_ALREADY_ALIGNED=1)
endif()
# Parsing PCL and instantiating the classes once for all the files that can share them.
set_target_properties(pcl_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${registration_tests} PROPERTIES UNITY_GROUP registration)
set_source_files_properties(${filter_tests} PROPERTIES UNITY_GROUP filters)
set_source_files_properties(own_point_test.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS PCL_NO_PRECOMPILE COMPILE_OPTIONS -O0)
