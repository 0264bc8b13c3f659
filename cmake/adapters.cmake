# The header-only PCL classes, and the source compatibility with fast_gicp over them.
if(NOT VOXREG_HAS_PCL)
  return()
endif()

add_library(voxreg_pcl INTERFACE)
add_library(voxreg::pcl ALIAS voxreg_pcl)
set_target_properties(voxreg_pcl PROPERTIES EXPORT_NAME pcl)
# pcl::Registration itself is all in headers, and its library would bring in much more.
target_link_libraries(voxreg_pcl INTERFACE voxreg pcl_common pcl_filters pcl_kdtree pcl_search)
# A custom point type instantiates FLANN's tree, whose dependencies PCL's targets leave out.
if(TARGET FLANN::FLANN)
  target_link_libraries(voxreg_pcl INTERFACE FLANN::FLANN)
endif()

add_library(voxreg_fast_gicp INTERFACE)
add_library(voxreg::fast_gicp ALIAS voxreg_fast_gicp)
set_target_properties(voxreg_fast_gicp PROPERTIES EXPORT_NAME fast_gicp)
target_link_libraries(voxreg_fast_gicp INTERFACE voxreg_pcl)
# Installed in a folder of their own, so that they cannot shadow a real fast_gicp.
target_include_directories(voxreg_fast_gicp INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/voxreg_compat>)
# The CUDA classes fall back to the CPU, so they always exist.
target_compile_definitions(voxreg_fast_gicp INTERFACE USE_VGICP_CUDA)
