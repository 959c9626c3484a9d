// The cube unit's part of the Basic API.
#pragma once
