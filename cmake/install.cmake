# Install rules, the CMake package and the .deb.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/voxreg)

install(TARGETS voxreg voxreg_io_shared EXPORT voxreg_targets)
install(EXPORT voxreg_targets NAMESPACE voxreg:: FILE voxregTargets.cmake DESTINATION ${package_dir})
install(DIRECTORY include/voxreg TYPE INCLUDE)

if(VOXREG_HAS_PCL)
  # An export of their own, so that a consumer without PCL can still use the library.
  install(TARGETS voxreg_pcl voxreg_fast_gicp voxreg_pclomp EXPORT voxreg_pcl_targets)
  install(EXPORT voxreg_pcl_targets NAMESPACE voxreg:: FILE voxregPclTargets.cmake
    DESTINATION ${package_dir})
endif()

if(VOXREG_PROGRAMS)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(voxreg_cli voxreg-benchmark PROPERTIES
    INSTALL_RPATH "$ORIGIN/${to_libraries}" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS voxreg_cli voxreg-benchmark)
endif()

configure_package_config_file(cmake/voxregConfig.cmake.in voxregConfig.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(voxregConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/voxregConfig.cmake ${PROJECT_BINARY_DIR}/voxregConfigVersion.cmake
  DESTINATION ${package_dir})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/voxreg)
install(FILES package.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/voxreg)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "the voxreg authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libeigen3-dev)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libpcl-dev)
  include(CPack)
endif()
