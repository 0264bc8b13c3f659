#pragma once

#include <cstdint>
#include <string>

#include <voxreg/odometry.hpp>

#include "cli/registration_flags.hpp"
#include "cli/scan_timing.hpp"

namespace voxreg::cli {

enum class RowFormat : std::uint8_t { Kitti, Tum };

/// The arguments that `odometry` and `localize` share. An empty path was not given.
struct DriveFlags {
  explicit DriveFlags(CLI::App& app);

  OdometryOptions odometry;
  RegistrationFlags registration;
  std::string folder;
  std::string output;
  RowFormat format = RowFormat::Kitti;
  InputFlags input;
  TimingFlags timing;
  std::string prior_poses;
  std::string prior_extrinsic;
  std::string imu;
  std::string imu_extrinsic;
  std::string svg;
  std::string poses;
  std::string calib;
  bool camera_poses = false;
  bool json = false;
};

}  // namespace voxreg::cli
