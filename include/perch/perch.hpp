#pragma once

#include "perch/array.hpp"
#include "perch/builder.hpp"
#include "perch/error.hpp"
#include "perch/files.hpp"
#include "perch/formula.hpp"
#include "perch/ops.hpp"
#include "perch/options.hpp"
#include "perch/pipeline.hpp"
#include "perch/plan.hpp"
#include "perch/results.hpp"
#include "perch/version.h"
#include "perch/view.hpp"
