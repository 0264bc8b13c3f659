#pragma once

namespace voxreg::bench {

/// Confines the contexts that this thread makes from now on to so many of the GPU's
/// multiprocessors, by a CUDA green context. Throws if the GPU cannot be divided so.
void confine_to_multiprocessors(unsigned count);

}  // namespace voxreg::bench
