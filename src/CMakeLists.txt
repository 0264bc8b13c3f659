# The library's code, for the shared library and for the tests that look inside it.
add_library(voxreg_objects OBJECT
  api/build_info.cpp
  api/context.cpp
  api/downloads.cpp
  api/filters.cpp
  api/map_editing.cpp
  api/names.cpp
  api/pairs.cpp
  api/pinned_allocator.cpp
  api/validation.cpp
  engine/available_cores.cpp
  engine/cpu/cpu_engine.cpp
  engine/cpu/point_sums.cpp
  engine/cpu/radix_sort.cpp
  engine/cpu/search.cpp
  engine/memory_pool.cpp
  engine/thread_pool.cpp
  io/atomic_file.cpp
  io/read_file.cpp
  pipeline/cloud/cloud.cpp
  pipeline/cloud/clustering.cpp
  pipeline/cloud/downsampling.cpp
  pipeline/cloud/filters.cpp
  pipeline/cloud/neighbors.cpp
  pipeline/cloud/resolution.cpp
  pipeline/cloud/staged_input.cpp
  pipeline/hypotheses/align.cpp
  pipeline/hypotheses/align_global.cpp
  pipeline/hypotheses/at_scale.cpp
  pipeline/hypotheses/finish.cpp
  pipeline/hypotheses/funnel.cpp
  pipeline/hypotheses/propose.cpp
  pipeline/hypotheses/retry.cpp
  pipeline/hypotheses/rotations.cpp
  pipeline/hypotheses/search.cpp
  pipeline/hypotheses/surfels.cpp
  pipeline/map/coarse_maps.cpp
  pipeline/map/map.cpp
  pipeline/map/map_format.cpp
  pipeline/map/map_storage.cpp
  pipeline/map/voxel_table.cpp
  pipeline/registration/evidence.cpp
  pipeline/registration/formulate.cpp
  pipeline/registration/free_directions.cpp
  pipeline/registration/solve.cpp
  pipeline/registration/support.cpp
  pipeline/registration/tangent.cpp
  pipeline/registration/uncertainty.cpp
  pipeline/verdict/judge.cpp
  slam/estimator/filter.cpp
  slam/estimator/imu_check.cpp
  slam/estimator/motion.cpp
  slam/estimator/samples.cpp
  slam/mapping/free_space.cpp
  slam/mapping/graph.cpp
  slam/mapping/graph_solver.cpp
  slam/mapping/loop_detector.cpp
  slam/mapping/mapper.cpp
  slam/mapping/sparse_step.cpp
  slam/mapping/store.cpp
  slam/mapping/store_format.cpp
  slam/mapping/submap_builder.cpp
  slam/odometry.cpp
  slam/refine/finer.cpp
  slam/refine/loops.cpp
  slam/refine/network.cpp
  slam/refine/optimize.cpp
  slam/refine/refine.cpp
  slam/refine/tying.cpp
  slam/slam.cpp
  slam/survey/adjust.cpp
  slam/survey/facing.cpp
  slam/survey/grouping.cpp
  slam/survey/likeness.cpp
  slam/survey/look_alikes.cpp
  slam/survey/matching.cpp
  slam/survey/stations.cpp
  slam/survey/survey.cpp
  slam/survey/viewpoint.cpp
  slam/tracking/attempts.cpp
  slam/tracking/first_scans.cpp
  slam/tracking/local_map.cpp
  slam/tracking/locator.cpp
  slam/tracking/plane_fit.cpp
  slam/tracking/planes.cpp
  slam/tracking/report.cpp
  slam/tracking/rows.cpp
  slam/tracking/session.cpp
  slam/tracking/sweep.cpp)
voxreg_compile_options(voxreg_objects)
voxreg_compile_together(voxreg_objects
  api pipeline/cloud pipeline/hypotheses pipeline/map pipeline/registration slam/estimator
  slam/mapping slam/refine slam/survey slam/tracking)
target_include_directories(voxreg_objects PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(voxreg_objects PUBLIC Eigen3::Eigen Threads::Threads)
# No fused multiply-add, so that every CPU gives the same bits. The other two let loops with square
# roots and comparisons vectorise, and change no value.
target_compile_options(voxreg_objects PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>")

list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
set_property(SOURCE api/build_info.cpp PROPERTY COMPILE_DEFINITIONS
  VOXREG_VERSION="${PROJECT_VERSION}"
  VOXREG_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  VOXREG_CUDA_ARCHITECTURES="${architectures}")

if(VOXREG_HAS_NANOFLANN)
  target_sources(voxreg_objects PRIVATE engine/cpu/nanoflann_finder.cpp)
  target_compile_definitions(voxreg_objects PRIVATE VOXREG_HAS_NANOFLANN)
  target_link_libraries(voxreg_objects PRIVATE nanoflann::nanoflann)
endif()

if(VOXREG_HAS_CUDA)
  include(${PROJECT_SOURCE_DIR}/cuda/sources.cmake)
else()
  target_sources(voxreg_objects PRIVATE engine/without_cuda.cpp)
endif()

# Shared, with the CUDA runtime inside it, so that a consumer needs a C++ compiler alone.
add_library(voxreg SHARED)
add_library(voxreg::voxreg ALIAS voxreg)
voxreg_compile_options(voxreg)
target_compile_features(voxreg PUBLIC cxx_std_17)
# Inside another project, include/fast_gicp and include/pclomp must not shadow the real ones.
set(headers ${PROJECT_SOURCE_DIR}/include)
if(NOT PROJECT_IS_TOP_LEVEL)
  set(headers ${PROJECT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/voxreg ${headers}/voxreg SYMBOLIC)
endif()
target_include_directories(voxreg PUBLIC
  $<BUILD_INTERFACE:${headers}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(voxreg PUBLIC Eigen3::Eigen PRIVATE $<BUILD_INTERFACE:voxreg_objects>)
target_link_options(voxreg PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(voxreg PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION
  ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
