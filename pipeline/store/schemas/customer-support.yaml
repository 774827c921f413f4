# What a support agent should know about customers. `single: true`: a new value replaces the old.
entities:
  customer:
    description: The person or company that asks for help.
    id_fields: [customer_id, user_id, account_id]
    properties:
      plan: {single: true, aliases: [tier, membership, subscription]}
      email: {single: true, aliases: [email address]}
      phone: {single: true, aliases: [phone number]}
      shipping address: {single: true, aliases: [delivery address]}
      contact channel: {single: true, aliases: [preferred channel]}
      product: {single: false, description: What they own or use.}
  order:
    description: A purchase or a booking.
    id_fields: [order_id, reservation_id, booking_id]
    properties:
      status: {single: true}
      total: {single: true}
      delivery date: {single: true}
  ticket:
    description: A reported problem, and what became of it.
    id_fields: [ticket_id, case_id]
    properties:
      status: {single: true}
      priority: {single: true}
      assignee: {single: true, aliases: [assigned to]}
      resolution: {single: true}
