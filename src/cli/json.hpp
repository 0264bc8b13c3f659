#pragma once

#include <Eigen/Core>
#include <nlohmann/json.hpp>

namespace voxreg::cli {

using Json = nlohmann::ordered_json;

/// Prints one line. Bytes that are not UTF-8 become U+FFFD, and a NaN or an infinity becomes null.
void print_json(const Json& json);

/// An array of the matrix's rows.
Json rows_of(const Eigen::MatrixXd& matrix);
Json numbers_of(const Eigen::VectorXd& vector);

}  // namespace voxreg::cli
