// The high-level API that reduces, sorts, reshapes and quantises.
#pragma once
