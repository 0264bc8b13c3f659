set(sources
  align_test.cpp
  cluster_test.cpp
  constraints_test.cpp
  core_test.cpp
  filters_test.cpp
  fixture.cpp
  limits_test.cpp
  linearize_test.cpp
  living_map_test.cpp
  long_test.cpp
  map_test.cpp
  neighbors_test.cpp
  odometry_test.cpp
  prepare_test.cpp
  real_scans_test.cpp
  resources_test.cpp
  search_test.cpp
  status_test.cpp)
if(VOXREG_HAS_CUDA)
  list(APPEND sources cuda_test.cpp)
endif()
voxreg_add_test(library_test SOURCES ${sources} LIBRARIES voxreg_objects voxreg_sim)
target_compile_definitions(library_test PRIVATE VOXREG_TEST_FILES="${PROJECT_SOURCE_DIR}/test/data")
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
