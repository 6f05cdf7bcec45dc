layout(binding = 0) buffer Values { float values[]; };
