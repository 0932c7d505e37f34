# The parameters of robomem's nodes in the simulation.
vision:
  ros__parameters:
    # Both are in real time, and a simulation's frames come in bursts.
    frame_rate_hz: 100.0
    sync_wait_s: 5.0
    # Portraits do not move their lips.
    lip_reading: false
memory:
  ros__parameters:
    captions: false
reasoner:
  ros__parameters:
    # From any nearer, a table top is below the camera's picture.
    stand_off_m: 0.75
/**:
  ros__parameters:
    use_sim_time: true
    # Gazebo needs a core too.
    threads: 1
    # The budget is in real time too, and the simulation already waits for the nodes.
    cpu_budget: 64.0
