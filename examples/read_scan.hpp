#pragma once

#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <Eigen/Core>

/// Reads the points of a KITTI .bin file.
inline std::vector<Eigen::Vector3f> read_scan(const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(std::string("cannot read ") + path);
  std::vector<Eigen::Vector3f> points;
  for (float xyzi[4]; file.read(reinterpret_cast<char*>(xyzi), sizeof xyzi);) {
    points.emplace_back(xyzi[0], xyzi[1], xyzi[2]);
  }
  return points;
}
