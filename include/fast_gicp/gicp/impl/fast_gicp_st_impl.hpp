#pragma once

// Programs with their own point type include this. The class header has the definitions.

#include <fast_gicp/gicp/fast_gicp_st.hpp>
