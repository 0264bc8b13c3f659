# Builds the frozen tests of earlier releases against this code. Their folders are never edited, so
# whatever a newer compiler or library needs goes here.
function(voxreg_add_frozen_test name source library)
  voxreg_add_test(${name} SOURCES ${source} LIBRARIES ${library})
  target_compile_definitions(${name} PRIVATE VOXREG_SAMPLE_DIR="${PROJECT_SOURCE_DIR}/data/sample")
  # They initialise structs by position, and know nothing of later fields or deprecations.
  target_compile_options(${name} PRIVATE
    -O0 -Wno-missing-field-initializers -Wno-deprecated-declarations)
endfunction()

voxreg_add_frozen_test(release_0_1_native_test release_0_1/native_test.cpp voxreg::voxreg)
if(VOXREG_HAS_PCL)
  voxreg_add_frozen_test(release_0_1_pcl_test release_0_1/pcl_test.cpp voxreg::fast_gicp)
  # Under ASan, Eigen would change its allocator, and free wrongly what PCL's library allocated.
  if(VOXREG_SANITIZE MATCHES address)
    target_compile_definitions(release_0_1_pcl_test PRIVATE EIGEN_MALLOC_ALREADY_ALIGNED=1)
  endif()
endif()
