#pragma once

#include "perch/array.hpp"
#include "perch/error.hpp"
#include "perch/options.hpp"
#include "perch/pipeline.hpp"
#include "perch/results.hpp"
#include "perch/view.hpp"
