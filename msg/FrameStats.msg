# How one result was made. Published with each result, under the same header.

std_msgs/Header header

# The cameras whose frames the detector looked at.
bool rgb_used
bool thermal_used
# True if the two went through the network together; false for one camera, or for two that were
# each detected alone because nothing says how they line up.
bool fused

# Thermal stamp minus RGB stamp, after sync.offset, in seconds. NaN without a pair.
float32 skew
# Seconds from the arrival of the frame that completed the pair until publishing.
float32 age

# Seconds spent in each stage.
float32 decode_time
float32 detect_time

uint32 detection_count

# Totals since the node was activated.
uint64 rgb_received
uint64 thermal_received
# Pairs passed over because a newer one came while the detector was busy.
uint64 dropped
# Frames that could not be decoded.
uint64 malformed
