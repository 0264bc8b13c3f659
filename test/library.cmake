# One program tests the library: the folders api, core, engine, pipeline and slam.
set(sources
  api/every_call_test.cpp
  api/limits_test.cpp
  api/long_test.cpp
  api/pairs_test.cpp
  core/core_test.cpp
  engine/resources_test.cpp
  library_fixture.cpp
  pipeline/cloud/cluster_test.cpp
  pipeline/cloud/filters_test.cpp
  pipeline/cloud/neighbors_test.cpp
  pipeline/cloud/prepare_test.cpp
  pipeline/cloud/resolution_test.cpp
  pipeline/hypotheses/align_global_test.cpp
  pipeline/hypotheses/retry_test.cpp
  pipeline/hypotheses/search_test.cpp
  pipeline/map/map_editing_test.cpp
  pipeline/map/map_test.cpp
  pipeline/registration/align_test.cpp
  pipeline/registration/constraints_test.cpp
  pipeline/registration/linearize_test.cpp
  pipeline/registration/real_scans_test.cpp
  pipeline/registration/status_test.cpp
  pipeline/registration/support_test.cpp
  pipeline/registration/uncertainty_test.cpp
  slam/estimator_test.cpp
  slam/graph_test.cpp
  slam/localizer_test.cpp
  slam/mapping_test.cpp
  slam/odometry_test.cpp
  slam/outside_motion_test.cpp
  slam/refine_test.cpp
  slam/survey_test.cpp
  slam/tracking_test.cpp)
if(VOXREG_HAS_CUDA)
  list(APPEND sources engine/cuda_test.cpp ${PROJECT_SOURCE_DIR}/benchmark/speed/small_gpu.cpp)
endif()
voxreg_add_test(library_test SOURCES ${sources} LIBRARIES voxreg_objects voxreg_io voxreg_sim)
target_compile_definitions(library_test PRIVATE VOXREG_TEST_FILES="${PROJECT_SOURCE_DIR}/test/data")
target_compile_definitions(library_test PRIVATE $<$<BOOL:${VOXREG_HAS_CUDA}>:VOXREG_TESTS_CUDA>)
# Parsing Eigen and GoogleTest once per batch rather than once per file.
set_target_properties(library_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)

# Refusals must come at once. Sanitizers need more address space than this cap leaves.
find_program(VOXREG_PRLIMIT prlimit)
if(VOXREG_PRLIMIT AND NOT VOXREG_SANITIZE)
  add_test(NAME RefusalsFitInAGibibyteAndFiveSeconds COMMAND ${VOXREG_PRLIMIT} --as=1073741824 --cpu=5
    $<TARGET_FILE:library_test> --gtest_filter=*PastALimit*/cpu)
  set_tests_properties(RefusalsFitInAGibibyteAndFiveSeconds PROPERTIES
    PASS_REGULAR_EXPRESSION "PASSED  . 1 test")
endif()
