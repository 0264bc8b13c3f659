# Adds the CUDA backend to voxreg_objects.

foreach(file batch_solver.cu check.cpp covariances.cu cuda_engine.cpp fused_solver.cu memory.cpp probe.cu
    search.cu selection.cu small_tree.cu sort.cu staging.cpp stream.cpp support.cu tasks.cu
    thrust_reduction.cu transfers.cu)
  target_sources(voxreg_objects PRIVATE ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
target_link_libraries(voxreg_objects PUBLIC CUDA::cudart_static)
set_target_properties(voxreg_objects PROPERTIES
  CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON CUDA_VISIBILITY_PRESET hidden)

# Without the first flag, device code that calls a host function can compile to an empty kernel.
set(cuda_flags -Werror=cross-execution-space-call -lineinfo -Xcompiler=-Wall,-Wextra,-ffp-contract=off)
if(VOXREG_WERROR)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
target_compile_options(voxreg_objects PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
