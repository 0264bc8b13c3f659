# The header-only PCL classes, and the source compatibility with fast_gicp and ndt_omp over them.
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

# Adds voxreg::<name>, for the headers in include/<name>. They are reached through a folder of their
# own, so that they cannot shadow the real library in a program that has not asked for them.
function(voxreg_add_drop_in name installed_in)
  add_library(voxreg_${name} INTERFACE)
  add_library(voxreg::${name} ALIAS voxreg_${name})
  set_target_properties(voxreg_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(voxreg_${name} INTERFACE voxreg_pcl)
  set(folder ${PROJECT_BINARY_DIR}/include_${name})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/${name} ${folder}/${name} SYMBOLIC)
  target_include_directories(voxreg_${name} INTERFACE $<BUILD_INTERFACE:${folder}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${installed_in}>)
  install(DIRECTORY include/${name} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${installed_in})
endfunction()

voxreg_add_drop_in(pclomp voxreg_pclomp)
voxreg_add_drop_in(fast_gicp voxreg_compat)
# The CUDA classes fall back to the CPU, so they always exist.
target_compile_definitions(voxreg_fast_gicp INTERFACE USE_VGICP_CUDA)
