voxreg_add_test(benchmark_test
  SOURCES accuracy_test.cpp answer_test.cpp arithmetic_test.cpp program_test.cpp
  LIBRARIES voxreg_benchmark_parts)
target_compile_definitions(benchmark_test PRIVATE
  VOXREG_BIN_DIR="$<TARGET_FILE_DIR:voxreg-benchmark>")
voxreg_compile_together(benchmark_test .)
add_dependencies(benchmark_test voxreg-accuracy voxreg-benchmark)
