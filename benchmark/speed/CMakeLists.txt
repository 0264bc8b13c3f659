# Everything but main and the peers, so that the tests can link the arithmetic.
add_library(voxreg_benchmark_parts STATIC
  answer.cpp arguments.cpp filter_workloads.cpp folder_inputs.cpp global_workloads.cpp
  hardware.cpp kitti_odometry.cpp large_clouds.cpp many_scan_workloads.cpp measure.cpp report.cpp
  simulated_inputs.cpp slam_workloads.cpp suite.cpp workloads.cpp)
voxreg_compile_options(voxreg_benchmark_parts)
voxreg_compile_together(voxreg_benchmark_parts .)
target_include_directories(voxreg_benchmark_parts PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(voxreg_benchmark_parts PUBLIC voxreg::voxreg voxreg_reporting voxreg_sim)
target_compile_definitions(voxreg_benchmark_parts PUBLIC
  VOXREG_BENCHMARK_CUDA=$<BOOL:${VOXREG_HAS_CUDA}> VOXREG_BENCHMARK_PCL=$<BOOL:${VOXREG_HAS_PCL}>)

if(VOXREG_HAS_CUDA)
  target_sources(voxreg_benchmark_parts PRIVATE device_scan.cpp small_gpu.cpp)
  target_link_libraries(voxreg_benchmark_parts PRIVATE CUDA::cudart_static)
endif()

if(VOXREG_HAS_PCL)
  if(NOT TARGET pcl_segmentation)
    find_package(PCL 1.10 QUIET REQUIRED COMPONENTS features segmentation)
  endif()
  # A target of its own, which keeps PCL's compiler flags off the other files.
  add_library(voxreg_benchmark_peers STATIC pcl_adapter.cpp pcl_filter_peers.cpp pcl_peers.cpp)
  voxreg_compile_options(voxreg_benchmark_peers)
  target_link_libraries(voxreg_benchmark_peers PRIVATE voxreg_io voxreg::pcl
    pcl_common pcl_features pcl_filters pcl_kdtree pcl_registration pcl_search pcl_segmentation)
  # GCC 12 sees bounds errors in vector loads that Eigen never reaches for three floats.
  target_compile_options(voxreg_benchmark_peers PRIVATE -Wno-array-bounds)
  # Under ASan, Eigen would change its allocator, and free wrongly what PCL's library allocated.
  if(VOXREG_SANITIZE MATCHES address)
    target_compile_definitions(voxreg_benchmark_peers PRIVATE EIGEN_MALLOC_ALREADY_ALIGNED=1)
  endif()
  target_link_libraries(voxreg_benchmark_parts PRIVATE voxreg_benchmark_peers)
endif()

add_executable(voxreg-benchmark main.cpp)
voxreg_compile_options(voxreg-benchmark)
target_link_libraries(voxreg-benchmark PRIVATE voxreg_benchmark_parts CLI11::CLI11)
# It only parses the command line, and optimising CLI11 takes longer than all the rest.
target_compile_options(voxreg-benchmark PRIVATE -O0)
