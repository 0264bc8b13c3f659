#pragma once

// Programs with their own point type include this. The class header has the definitions.

#include <pclomp/ndt_omp.h>
