#pragma once

#include <cstddef>
#include <memory>

#include <voxreg/point_view.hpp>

#include "inputs.hpp"

namespace voxreg::bench {

/// A scan in the GPU's memory, shared by its copies. Only a build with CUDA defines it.
class DeviceScan {
 public:
  explicit DeviceScan(const Scan& scan);

  [[nodiscard]] PointView view() const {
    return voxreg::view(static_cast<const float*>(memory_.get()), count_, 4, Memory::Device);
  }

 private:
  std::shared_ptr<void> memory_;
  std::size_t count_;
};

}  // namespace voxreg::bench
